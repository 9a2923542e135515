"""Hypothesis strategies for expressions in the spec language."""

from hypothesis import strategies as st

INTEGER_FORMS = [
    *(f"({{}} {operator} {{}})" for operator in ("+", "-", "*", "//", "%", "&", "|", "^", ">>")),
    *("min({}, {})", "max({}, {})", "abs({})", "(-{})", "(~{})", "({} << 3)", "({} // 255)", "({} % 8)", "({} + 7)"),
    *("({} if {} < {} else {})", "({} == {})", "clamp({}, -300, 70000)", "sorted([{}, {}, {}])[1]"),
]
FLOAT_FORMS = [
    *(f"({{}} {operator} {{}})" for operator in "+-*/"),
    *("min({}, {})", "max({}, {})", "abs({})", "(-{})", "sqrt({})", "fma({}, {}, {})", "f64({})", "f32({})"),
    *("round({})", "floor({})", "ceil({})", "trunc({})", "({} / 255)", "({} if {} <= {} else {})", "isnan({})"),
    *("clamp({}, 0, 1)", "fraction({})", "sorted([{}, {}, {}])[1]"),
]
LITERALS = st.sampled_from(["0", "1", "2", "3", "-1", "-7", "128", "255", "65535", "2147483647"])


@st.composite
def expressions(draw, leaves, forms, depth=3):
    if depth == 0 or draw(st.integers(0, 7)) == 7:
        return draw(leaves)
    form = draw(st.sampled_from(forms))
    return form.format(*(draw(expressions(leaves, forms, depth - 1)) for _ in range(form.count("{}"))))
