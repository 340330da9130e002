"""Count the earlier jobs of a sweep that score the same test rows, as if the jobs ran one after another.

The store cannot tell, as it has only those that happen to have finished. So each job leaves an empty file,
TEST_ROWS/POSITION, as soon as it has split its data.
"""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Looks:
    """One job's view of its sweep's looks at test rows, which are known by their hash."""

    folder: Path
    position: int  # the job's

    def declare(self, test_rows: str) -> None:
        (self.folder / test_rows).mkdir(parents=True, exist_ok=True)
        (self.folder / test_rows / str(self.position)).touch()

    def withdraw(self) -> None:
        """Take back the look of a job that has scored nothing after all."""
        for file in self.folder.glob(f"*/{self.position}"):
            file.unlink()

    def earlier(self, test_rows: str) -> int:
        return sum(int(file.name) < self.position for file in (self.folder / test_rows).glob("*"))
