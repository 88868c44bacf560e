"""Write testdata/embedded.parquet: a few questions with their vectors from all-MiniLM-L6-v2.

It needs the Python package, with its extra "embed".
"""

import shutil
import tempfile
from pathlib import Path

import batchdedup

QUESTIONS = {
    "basil-1": "When is the best time to plant basil?",
    "mint-1": "How do I stop mint from spreading?",
    "basil-2": "What is the best time of year for planting basil?",
    "roses-1": "Should I prune my roses in spring?",
    "mint-2": "How can I keep mint from spreading in the garden?",
    "roses-2": "Should I not prune my roses in spring?",
    "compost-1": "Can coffee grounds go in the compost?",
    "slugs-1": "What keeps slugs away from lettuce?",
    "slugs-2": "Something eats my salad at night and leaves slime behind. What helps?",
    "tomato-1": "Why are the leaves of my tomatoes turning yellow?",
}

with tempfile.TemporaryDirectory() as folder:
    rows = [{"id": name, "text": text} for name, text in QUESTIONS.items()]
    batchdedup.embed(rows, folder, model="sentence-transformers/all-MiniLM-L6-v2")
    shutil.copy(Path(folder, "data.parquet"), Path(__file__).parent.parent / "embedded.parquet")
