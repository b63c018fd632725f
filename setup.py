from pathlib import Path

from setuptools import find_packages, setup

SERVE = ["fastapi>=0.115", "uvicorn>=0.30"]
ONNX = ["onnxruntime>=1.20", "tf2onnx>=1.17"]

setup(
    name="gebidaf",
    description="Extractive question answering on TensorFlow 2 and Keras 3",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.11",
    packages=find_packages(include=["gebidaf", "gebidaf.*"]),
    package_data={
        "gebidaf": ["py.typed", "bundled/*", "sample/*"],
        "gebidaf.evaluation": ["templates/*"],
        "gebidaf.serving": ["static/*", "templates/*"],
    },
    include_package_data=False,
    entry_points={"console_scripts": ["gebidaf = gebidaf.cli:main"]},
    install_requires=[
        "absl-py>=2.1",
        "beautifulsoup4>=4.13",
        "bm25s>=0.2",
        "filelock>=3.15",
        "huggingface_hub>=0.30",
        "jinja2>=3.1",
        "keras>=3.15",
        "matplotlib>=3.9",
        "ml_dtypes>=0.5",
        "nltk>=3.9",
        "numpy>=2.0",
        "pooch>=1.8",
        "requests>=2.32",
        "safetensors>=0.5",
        "tensorboard>=2.20",
        "tensorflow>=2.20",
        "tokenizers>=0.21",
        "tqdm>=4.66",
    ],
    extras_require={
        "serve": SERVE,
        "onnx": ONNX,
        "jax": ["jax>=0.6"],
        "benchmarks": [*SERVE, *ONNX, "torch>=2.6", "transformers>=5"],
        "test": [*SERVE, *ONNX, "httpx", "hypothesis", "jax>=0.6", "pytest", "selenium"],
        "lint": ["mypy", "ruff"],
    },
)
