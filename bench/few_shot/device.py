"""Time extraction and episodic training on a device, in each precision. It needs no data.

The images are a pattern for each class under noise. A GPU gets the paper's ResNet-12 at 84 x 84,
and a CPU gets Conv-4 at 32 x 32. Each time is that of a second run, and includes the copy from the
host. The error is that of the features against float32's.
"""

import argparse
import time

import numpy as np
import torch

from centroda.torch import Conv4, EpisodeSampler, FeatureExtractor, LFDHead, ResNet12, train

N_CLASSES, IMAGES_IN_A_CLASS = 20, 50


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--episodes", type=int, default=30, help="of 5 ways, 5 shots, 8 queries")
    args = parser.parse_args()
    on_gpu = torch.device(args.device).type != "cpu"
    network, size = (ResNet12, 84) if on_gpu else (Conv4, 32)
    precisions = (None, torch.bfloat16, torch.float16) if on_gpu else (None,)

    torch.manual_seed(0)
    labels = torch.arange(N_CLASSES).repeat(IMAGES_IN_A_CLASS)
    patterns = torch.nn.functional.interpolate(torch.randn(N_CLASSES, 3, 4, 4), size)
    images = 0.3 * patterns[labels] + torch.randn(len(labels), 3, size, size)
    sampler = EpisodeSampler(labels, 5, 5, 8, n_episodes=args.episodes)

    print(f"{args.device}, torch {torch.__version__}, {network.__name__} at {size} x {size}")
    print(f"{'autocast':<16}{'images/s':>10}{'error':>10}{'episodes/s':>12}{'accuracy':>10}")
    reference = None
    for autocast in precisions:
        for _ in range(2):
            torch.manual_seed(0)
            backbone, running = network(), {"device": args.device, "autocast": autocast}
            began = time.perf_counter()
            features = FeatureExtractor(backbone, **running).transform(images)
            seconds = time.perf_counter() - began
            head = LFDHead(temperature=features.shape[1] ** 0.5, learn_temperature=True)
            history = train(head, images, sampler, backbone=backbone, **running)
        reference = features if reference is None else reference
        error = np.linalg.norm(features - reference) / np.linalg.norm(reference)
        print(
            f"{autocast!s:<16}{len(images) / seconds:>10.0f}{error:>10.1e}"
            f"{args.episodes / history.seconds:>12.1f}{np.mean(history.accuracy[-10:]):>10.3f}"
        )


if __name__ == "__main__":
    main()
