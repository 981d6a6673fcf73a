"""The OCR process: answers each page's pixels with its text."""

import logging
import os
from multiprocessing.connection import Connection

from mrcrawl.parse.draft import ParseError
from mrcrawl.parse.installation import InstallationError, raise_if_own
from mrcrawl.parse.ocr.client import IDLE_SECONDS
from mrcrawl.parse.process import memory
from mrcrawl.parse.process.wire import OUT_OF_MEMORY


def serve(connection: Connection) -> None:
    logging.disable()
    memory.prepare()
    try:
        while connection.poll(IDLE_SECONDS):
            limit, size, pixels = connection.recv()
            memory.limit_to(limit)
            connection.send(_answer(size, pixels))
    except InstallationError as error:
        connection.send(error)
    except MemoryError:
        os._exit(OUT_OF_MEMORY)


def _answer(size: tuple[int, int], pixels: bytes) -> str | ParseError:
    try:
        from mrcrawl.parse.ocr.engine import page_text

        return page_text(size, pixels)
    except Exception as error:
        if any(words in str(error) for words in ("bad_alloc", "to allocate", "Insufficient mem")):
            raise MemoryError from error
        raise_if_own(error)
        return ParseError(f"OCR failed on a page ({type(error).__name__}: {str(error)[-150:]})")
