CATALOG = {"사과": 3, "사과주스": 0, "청사과": 41, "주스": 1000, "C++ 책 (2판)": 2}


def longest_match(question):
    matches = [name for name in CATALOG if name in question]
    return max(matches, key=len, default=None)
