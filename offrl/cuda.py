"""Small networks leave a GPU waiting for kernel launches. These two cut the waiting."""

from collections.abc import Callable, Sequence

import torch

CALLS_BEFORE_CAPTURE = 3


class Streams:
    """Runs independent jobs side by side. The first stays on the caller's stream, so one job needs no GPU."""

    def __init__(self, jobs: int) -> None:
        self.others = [torch.cuda.Stream() for _ in range(jobs - 1)]

    def run[R](self, jobs: Sequence[Callable[[], R]]) -> list[R]:
        for stream in self.others:
            stream.wait_stream(torch.cuda.current_stream())
        results = [jobs[0]()]
        for stream, job in zip(self.others, jobs[1:], strict=True):
            with torch.cuda.stream(stream):
                results.append(job())
        for stream in self.others:
            torch.cuda.current_stream().wait_stream(stream)
        return results


class Replay:
    """A function as a CUDA graph. The first calls compile and allocate, and count like any other."""

    def __init__(self, function: Callable[[], None]) -> None:
        self.function, self.calls = function, 0
        self.stream, self.graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()

    def __call__(self) -> None:
        if self.calls < CALLS_BEFORE_CAPTURE:
            self.stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.stream):
                self.function()
            torch.cuda.current_stream().wait_stream(self.stream)
        else:
            if self.calls == CALLS_BEFORE_CAPTURE:
                with torch.cuda.graph(self.graph, stream=self.stream):  # Capturing runs nothing.
                    self.function()
            self.graph.replay()
        self.calls += 1
