AUTO_LIMIT = 100000
RISKY = ["법적 분쟁", "분쟁", "VIP"]


def needs_approval(amount: int, reason: str) -> bool:
    if amount > AUTO_LIMIT:
        return True
    return any(reason.find(word) != -1 for word in RISKY)
