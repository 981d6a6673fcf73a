"""Count the words of a store's pages: mrcrawl run STORE conf/word_count.py -o words.csv"""

import re
from collections import Counter

from mrcrawl import PageJob


class WordCount(PageJob):
    COLUMNS = ("main_text",)

    def mapper(self, url, page):
        yield from Counter(re.findall(r"\w+", page.main_text.lower())).items()

    def combiner(self, word, counts):
        yield word, sum(counts)

    def reducer(self, word, counts):
        yield word, sum(counts)
