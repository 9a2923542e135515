from sampling import remapped


def reference(src, map, *, interpolation, border):
    return remapped(src, map, interpolation, border, [0] * src.shape[2])
