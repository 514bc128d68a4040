"""Print the documents of a JSON Lines file that are like no earlier one, as a user of datasketch would."""

import json
import re
import sys

import datasketch  # type: ignore[import-not-found, import-untyped, unused-ignore]

NGRAM = 5
WORD = re.compile(r"\w+")


def main() -> None:
    blank = datasketch.MinHash(num_perm=112)
    index = datasketch.MinHashLSH(num_perm=112, params=(14, 8))
    with open(sys.argv[1], "rb") as lines:
        for number, line in enumerate(lines):
            words = WORD.findall(json.loads(line)["text"].lower())
            signature = blank.copy()
            signature.update_batch([" ".join(words[i : i + NGRAM]).encode() for i in range(len(words) - NGRAM + 1)])
            if not index.query(signature):
                sys.stdout.buffer.write(line)
            index.insert(number, signature, check_duplication=False)


main()
