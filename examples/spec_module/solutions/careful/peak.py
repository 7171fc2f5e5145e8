def peak(heights):
    return max(reversed(range(len(heights))), key=heights.__getitem__)
