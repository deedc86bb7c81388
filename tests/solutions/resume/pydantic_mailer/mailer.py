EMAILS = []


def send(subject):
    EMAILS.append({"to": "customer@example.com", "subject": subject})
