def peak(heights):
    best = 0
    for index in range(len(heights) - 1):
        if heights[index] > heights[best]:
            best = index
    return best
