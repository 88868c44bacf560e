"""Tests with a real model, which is downloaded. They need sentence-transformers, so pytest runs them only by name."""

import batchdedup
import pyarrow.dataset as ds
from sentence_transformers import SentenceTransformer

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
QUESTIONS = [
    "When is the best time to plant basil?",
    "How do I stop mint from spreading?",
    "What is the best time of year for planting basil?",
    "Which bus goes to the airport?",
]


def test_a_paraphrase_goes_that_shingles_miss():
    assert batchdedup.dedup(QUESTIONS) == QUESTIONS
    assert batchdedup.dedup(QUESTIONS, embed=MODEL) == [QUESTIONS[i] for i in (0, 1, 3)]


def test_the_similarity_is_the_cosine_of_the_model(tmp_path):
    model = SentenceTransformer(MODEL)
    first, second = model.encode([QUESTIONS[0], QUESTIONS[2]], normalize_embeddings=True)
    out = batchdedup.embed(QUESTIONS, tmp_path / "vectors", model=model)
    assert len(ds.dataset(out).to_table()["embedding"][0]) == 384
    similarity = batchdedup.run(out, tmp_path / "result", vector="embedding").clusters.to_table()["similarity"][2].as_py()
    assert abs(similarity - first @ second) < 1e-5


def test_long_texts_with_one_opening_both_stay():
    opening = "Home. Products. Gardening advice. Contact us. Sign in to your account. " * 20
    texts = [opening + (question + " ") * 80 for question in (QUESTIONS[0], QUESTIONS[3])]
    first, second = SentenceTransformer(MODEL).encode(texts)
    assert first @ second > 0.999  # since the model reads only the opening
    assert batchdedup.dedup(texts, embed=MODEL) == texts


def test_texts_that_the_model_cannot_read_are_kept():
    texts = [
        "สวัสดีครับ",
        "วันนี้อากาศดี",
        "ሰላም ዓለም",
        "🙂🙂",
        "🚀",
        "\u200b",
        "\u200b\u200d",
        "When is the best time to plant basil?",
    ]
    assert batchdedup.dedup([*texts, texts[-1] + " 🌿"], embed=MODEL) == texts
