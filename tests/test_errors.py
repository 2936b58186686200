from multilat.errors import listing


def test_a_listing_counts_the_rest_only_if_there_are_several():
    assert listing("abc", most=2) == "'a', 'b', 'c'"
    assert listing("abcd", most=2) == "'a', 'b' and 2 more"
