import subprocess
import sys
from importlib.util import find_spec

import pytest


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)


@pytest.mark.skipif(find_spec("torch") is None, reason="needs the torch extra")
def test_the_package_alone_does_not_import_torch():
    result = run_python("import sys, centroda; print('torch' in sys.modules)")
    assert result.stdout.strip() == "False", result.stderr


def test_without_torch_the_extra_is_named():
    result = run_python("import sys, centroda; sys.modules['torch'] = None; import centroda.torch")
    assert "pip install '.[torch]'" in result.stderr
