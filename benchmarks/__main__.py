"""`python -m benchmarks DATA [TOPIC...]` prints one Markdown table for each topic."""

import importlib
import os
import sys
from pathlib import Path

from kinlens.core.parallel import get_thread_count

TOPICS = sorted(
    path.stem
    for path in Path(__file__).parent.glob("*.py")
    if "\ndef run_benchmarks(" in path.read_text()
)

data_directory, *selected_topics = sys.argv[1:] or sys.exit(
    f"{__doc__} Topics: {', '.join(TOPICS)}."
)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every cold start would compile its imports
print(f"{get_thread_count()} threads of {os.cpu_count()}")
for topic in selected_topics or TOPICS:
    print(f"\n## {topic}\n\n| work | time | memory | peer | ratio | note |\n{'| --- ' * 6}|")
    for row in importlib.import_module(f"benchmarks.{topic}").run_benchmarks(Path(data_directory)):
        print(f"| {' | '.join(row.format_cells())} |", flush=True)
