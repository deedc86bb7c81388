def filled_lines(text):
    return tuple(line for line in text.split("\n") if line and not line.isspace())


def containing(word, lines):
    return tuple(line for line in lines if word in line)
