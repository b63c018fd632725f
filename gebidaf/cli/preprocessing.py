"""The starter's two preprocessing scripts. Training needs neither: it fetches what is absent."""

import logging
from argparse import ArgumentParser
from pathlib import Path

from gebidaf.cli.terminal import as_a_command
from gebidaf.config import Architecture, Sources
from gebidaf.formats import downloads
from gebidaf.formats.datasets import read_dataset
from gebidaf.formats.starter_files import write_starter_files

logger = logging.getLogger(__name__)


def squad_preprocess() -> None:
    parser = ArgumentParser(description="Downloads SQuAD and writes the starter's line files.")
    parser.add_argument("--data_dir", type=Path, default=Sources.data_dir)
    parser.add_argument("--squad_version", choices=("1.1", "2.0"), default=Sources.squad_version)
    options = parser.parse_args()
    with as_a_command():
        for split in ("train", "dev"):
            dataset = read_dataset(
                downloads.squad_file(options.data_dir, split, options.squad_version)
            )
            count = write_starter_files(dataset.trainable, options.data_dir / split)
            logger.info("%s: wrote %d of %d questions", split, count, len(dataset.examples))


def download_wordvecs() -> None:
    parser = ArgumentParser(description="Downloads GloVe, which is read straight from its zip.")
    parser.add_argument("--download_dir", type=Path, default=Sources.data_dir)
    parser.add_argument("--glove_corpus", choices=("6B", "840B"), default=Sources.glove_corpus)
    options = parser.parse_args()
    with as_a_command():
        width = Architecture.embedding_size if options.glove_corpus == "6B" else 300
        print(downloads.glove_file(options.download_dir, options.glove_corpus, width))
