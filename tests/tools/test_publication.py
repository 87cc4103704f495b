import pytest

from publication import Publication


@pytest.mark.parametrize("ending", ["", "/", ".git"])
def test_every_address_follows_from_the_repository(ending):
    fork = Publication(f"https://github.com/An-Owner/a.book{ending}")
    assert fork.site == "https://an-owner.github.io/a.book/"
    assert fork.colab("index.ipynb") == (
        "https://colab.research.google.com/github/An-Owner/a.book"
        "/blob/gh-pages/notebooks/index.ipynb"
    )


def test_an_owners_own_site_is_at_the_root():
    assert (
        Publication("https://github.com/Owner/owner.github.io").site == "https://owner.github.io/"
    )


@pytest.mark.parametrize("repository", [None, "file:///books/gpdit", "https://git.example/a/b"])
def test_no_address_is_invented_away_from_github(repository):
    assert Publication(repository).site is None
    assert Publication(repository).colab("index.ipynb") is None


@pytest.mark.parametrize("text", ["owner/name", "git@github.com:a/b", 'https://a.example/"b c'])
def test_anything_but_a_plain_url_is_refused(text):
    with pytest.raises(ValueError, match="BOOK_REPOSITORY"):
        Publication(text)


def test_an_empty_variable_means_a_local_build(monkeypatch):
    monkeypatch.setenv("BOOK_REPOSITORY", "")
    assert Publication.from_environment() == Publication(None)
