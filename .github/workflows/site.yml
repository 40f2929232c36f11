name: Site

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: site

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - name: Install the tools and the examples' data
        run: |
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends doxygen fortunes libeigen3-dev liblapack-dev
          pip install ".[test]" -r .ci/requirements.txt -r docs/requirements.txt
          pip install --no-deps -r examples/gallery/data.txt
      - name: Build the C++ program that one example runs
        run: |
          cmake -S cpp/examples -B build/examples -G Ninja -DCENTRODA_SOURCE_DIR="$PWD"
          cmake --build build/examples --target predict
      - run: sphinx-build -W --keep-going -d build/doctrees docs build/site
      - uses: actions/upload-pages-artifact@v5
        with:
          path: build/site

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      id-token: write
      pages: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
