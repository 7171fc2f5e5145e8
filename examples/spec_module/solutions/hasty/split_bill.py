def split_bill(cents, people):
    return [round(cents / people)] * people
