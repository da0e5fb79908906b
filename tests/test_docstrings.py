import doctest
import inspect
import pydoc

import pytest
from astropy.table import Table
from numpydoc.docscrape import NumpyDocString

import astro_massclass as mc


def public_names():
    for name in mc.__all__:
        thing = getattr(mc, name)
        if inspect.isfunction(thing):
            yield name, thing
        elif inspect.isclass(thing) and not issubclass(thing, Exception):
            yield name, thing
            for member in vars(thing):
                if not member.startswith("_") and inspect.isfunction(method := getattr(thing, member)):
                    yield f"{name}.{member}", method


@pytest.mark.parametrize(("name", "thing"), list(public_names()), ids=[name for name, _ in public_names()])
def test_every_public_name_has_typed_parameters_and_returns(name, thing):
    doc, signature = NumpyDocString(inspect.getdoc(thing)), inspect.signature(thing)
    documented = {key.strip(" *"): one for one in doc["Parameters"] + doc["Attributes"] for key in one.name.split(",")}
    parameters = list(signature.parameters.values())[("." in name) :]
    for parameter in parameters:
        assert parameter.name in documented
        assert documented[parameter.name].type or parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        assert parameter.annotation != "Any" or parameter.kind == parameter.VAR_KEYWORD
    if not inspect.isclass(thing) and signature.return_annotation != "None":
        assert doc["Returns"] or doc["Yields"]


def test_the_examples_are_right(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner, names = doctest.DocTestRunner(), {"Table": Table, "mc": mc} | {key: getattr(mc, key) for key in mc.__all__}
    for name in mc.__all__:
        if callable(thing := getattr(mc, name)):
            for test in doctest.DocTestFinder(recurse=False).find(thing, name, globs=dict(names)):
                runner.run(test)
    assert (runner.failures, runner.tries > 10) == (0, True)


def test_help_on_the_accessor_shows_the_parameters():
    text = pydoc.render_doc(Table().massclass.targets, renderer=pydoc.plaintext)
    assert "max_mag" in text
    assert "Parameters" in text
    assert "table" not in inspect.signature(Table().massclass.classify).parameters
