"""Time the batched LFD head against an M x M eigenproblem for each episode.

Target: at least 30 times faster at 5-way 5-shot with 512 features. Both routes run in float32
on the same device and episodes, of Gaussian classes with correlated noise.
"""

import argparse

import torch
from torch import Tensor
from torch.utils.benchmark import Timer

from bench.measuring import add_record_argument, duration, times
from bench.results import Table
from centroda.torch import LFDHead, ProtoHead

N_WAY, N_SHOT, N_QUERY, N_FEATURES = 5, 5, 15, 512


def eigenvector_route(support: Tensor, query: Tensor) -> Tensor:
    """One episode's logits from LFDA's generalised eigenvectors, with the default options."""
    mean = support.mean(0)
    support, query = support - mean, query - mean
    n_rows = len(support)
    epsilon = 1e-6 * support.square().sum(1).mean()
    by_class = support.view(N_WAY, N_SHOT, -1)
    distances = torch.cdist(by_class, by_class).square()
    # With 5 shots, the seventh neighbour is the farthest classmate.
    scales = (distances.amax(2, keepdim=True) + epsilon).sqrt()
    affinity = torch.block_diag(*(-distances / (scales * scales.mT)).exp())
    same_class = torch.block_diag(*torch.ones_like(distances))
    within, between = (
        support.T @ (weights.sum(1).diag() - weights) @ support
        for weights in (affinity / N_SHOT, (1 - same_class + affinity) / n_rows - affinity / N_SHOT)
    )
    rho = 0.5 * within.trace() / (n_rows - N_WAY) + epsilon
    factor = torch.linalg.cholesky(torch.eye(N_FEATURES, device=support.device) + within / rho)
    half = torch.linalg.solve_triangular(factor, between, upper=False)
    _, vectors = torch.linalg.eigh(torch.linalg.solve_triangular(factor, half.T, upper=False))
    directions = torch.linalg.solve_triangular(factor.T, vectors, upper=True)
    return -torch.cdist(query @ directions, by_class.mean(1) @ directions).square()


def draw_episodes(count: int, device: str) -> tuple[Tensor, Tensor]:
    torch.manual_seed(0)
    shape = count, N_WAY, N_SHOT + N_QUERY
    rows = 0.3 * torch.randn(count, N_WAY, 1, N_FEATURES) + torch.randn(*shape, N_FEATURES)
    rows += 0.3 * torch.randn(*shape, 8) @ torch.randn(8, N_FEATURES)
    support, query = rows.to(device).split([N_SHOT, N_QUERY], 2)
    return support.flatten(1, 2), query.flatten(1, 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--batch", type=int, default=64, help="episodes")
    add_record_argument(parser)
    args = parser.parse_args()
    support, query = draw_episodes(args.batch, args.device)
    ways = torch.arange(N_WAY, device=args.device)
    labels, truth = ways.repeat_interleave(N_SHOT), ways.repeat_interleave(N_QUERY)
    episodes = list(zip(support, query, strict=True))
    lfd, truncated, proto = LFDHead(), LFDHead(N_WAY * N_SHOT - 1), ProtoHead()
    routes = {
        "an eigenproblem for each episode": lambda: torch.stack(
            [eigenvector_route(*e) for e in episodes]
        ),
        "`LFDHead()`, batched": lambda: lfd(support, labels, query, n_way=N_WAY),
        "`LFDHead()`, one at a time": lambda: torch.stack(
            [lfd(rows, labels, queries, n_way=N_WAY) for rows, queries in episodes]
        ),
        "`LFDHead(24)`, batched": lambda: truncated(support, labels, query, n_way=N_WAY),
        "`ProtoHead()`, batched": lambda: proto(support, labels, query, n_way=N_WAY),
    }

    threads = torch.get_num_threads()
    name = torch.cuda.get_device_name(args.device) if support.is_cuda else args.device
    print(f"{name}, {threads} threads, torch {torch.__version__}, {args.batch} episodes a batch")
    columns = f"on {name}", "one episode", "faster by", "accuracy"
    table, seconds = Table("head-speed", *columns, record=args.record), []
    for title, route in routes.items():
        accuracy = (route().argmax(-1) == truth).float().mean().item()
        # Timer waits for the GPU before it reads the clock.
        timer = Timer("route()", globals={"route": route}, num_threads=threads)
        seconds.append(timer.blocked_autorange(min_run_time=2).median / args.batch)
        table.row(title, duration(seconds[-1]), times(seconds[0] / seconds[-1]), accuracy)


if __name__ == "__main__":
    main()
