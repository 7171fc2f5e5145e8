def split_bill(cents, people):
    share, left = divmod(cents, people)
    return [share + (person < left) for person in range(people)]
