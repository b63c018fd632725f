from pathlib import Path

from setuptools import find_packages, setup

SERVE = ["cachetools>=5.3", "fastapi>=0.115", "uvicorn>=0.30"]
TENSORFLOW = ">=2.21,<2.23"
JAX = ["jax>=0.8"]
HAYSTACK = ["haystack-ai>=3.0"]
ONNX = ["tf2onnx>=1.17,<1.18"]

setup(
    name="gebidaf",
    description="Extractive question answering on TensorFlow 2 and Keras 3",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.11",
    packages=[*find_packages(include=["gebidaf", "gebidaf.*"]), "gebidaf.recipes"],
    package_dir={"gebidaf.recipes": "experiments"},
    package_data={
        "gebidaf": ["py.typed", "bundled/*", "bundled/*/*", "sample/*"],
        "gebidaf.recipes": ["*.flags"],
        "gebidaf.evaluation": ["templates/*"],
        "gebidaf.serving": ["static/*", "templates/*"],
    },
    include_package_data=False,
    entry_points={"console_scripts": ["gebidaf = gebidaf.cli:main"]},
    install_requires=[
        "absl-py>=2.1",
        "beautifulsoup4>=4.13",
        "filelock>=3.15",
        "huggingface_hub>=0.30",
        "inscriptis>=2.5",
        "jinja2>=3.1",
        "keras>=3.15,<3.17",  # Private parts of Keras, TensorFlow and tf2onnx are used.
        "lxml>=5.2",
        "matplotlib>=3.9",
        "ml_dtypes>=0.5",
        "numpy>=2.0,<2.6",  # TensorFlow 2.22 fails to import beside NumPy 2.6.
        "onnxruntime>=1.20",
        "pooch>=1.8",
        "pyarrow>=18",
        "pypdfium2>=5.0",
        "pystemmer>=2.2.0.3",
        "python-calamine>=0.12",
        "python-docx>=1.1",
        "requests>=2.32",
        "safetensors>=0.5",
        "striprtf>=0.0.26",
        "tensorboard>=2.21",
        f"tensorflow{TENSORFLOW}",
        "tokenizers>=0.21,<1",  # Version 1 cannot build a tokenizer from older models' files.
        "tqdm>=4.66",
    ],
    extras_require={
        "serve": SERVE,
        "onnx": ONNX,
        "haystack": HAYSTACK,
        "gpu": [f"tensorflow[and-cuda]{TENSORFLOW}; sys_platform == 'linux'"],
        "jax": JAX,
        "benchmarks": [*SERVE, *ONNX, "torch>=2.6", "transformers>=5", "transformers-haystack"],
        "test": [
            *SERVE,
            *ONNX,
            *HAYSTACK,
            "dask[dataframe,distributed]>=2025.7",
            "openpyxl>=3.1",
            "httpx>=0.27",
            "hypothesis>=6.100",
            *JAX,
            "pytest>=8",
            "selenium>=4.35",
        ],
        "lint": ["mypy", "ruff"],
    },
)
