def prune(numbers):
    """Drop the even numbers."""
    for number in numbers:
        if number % 2 == 0:
            numbers.remove(number)
    return numbers
