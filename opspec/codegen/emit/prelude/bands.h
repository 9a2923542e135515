// For the rows of a table that a block keeps while it walks down an image.

// So that a table's own row numbers lead into the band. The result itself points to nothing.
OPSPEC_FN u8* moved_back(u8* band, i64 bytes) {
#ifdef __CUDACC__
    return band - bytes;
#else
    return (u8*)((u64)band - bytes);
#endif
}

// A thread moves all the words that lie a whole distance apart, so it reads none that another has written.
template <u32 threads> OPSPEC_FN void move_up(u8* band, u32 distance, u32 bytes, u32 thread) {
    for (u32 first = thread * 16; first < min_of(distance, bytes); first += threads * 16) {
        for (u32 at = first; at < bytes; at += distance) {
            const Word4 moved = fetch<Word4>(band + at + distance);
            store_words(band + at, moved.word[0], moved.word[1], moved.word[2], moved.word[3]);
        }
    }
}

struct FourBytes { u32 word; };

struct Least {
    template <class T> OPSPEC_FN T of(T a, T b) { return min_of(a, b); }
    OPSPEC_FN f32 of(f32 a, f32 b) { return float_min(a, b); }
    OPSPEC_FN f64 of(f64 a, f64 b) { return float_min(a, b); }
    OPSPEC_FN FourBytes of(FourBytes a, FourBytes b) { return {permute(min_lanes(even_bytes(a.word), even_bytes(b.word)), min_lanes(a.word, b.word), 0x7250)}; }
};

struct Greatest {
    template <class T> OPSPEC_FN T of(T a, T b) { return max_of(a, b); }
    OPSPEC_FN f32 of(f32 a, f32 b) { return float_max(a, b); }
    OPSPEC_FN f64 of(f64 a, f64 b) { return float_max(a, b); }
    OPSPEC_FN FourBytes of(FourBytes a, FourBytes b) { return {permute(max_lanes(even_bytes(a.word), even_bytes(b.word)), max_lanes(a.word, b.word), 0x7250)}; }
};

template <class Extreme, class T> OPSPEC_FN void take_in(T* results, const T* others, i32 count) {
    OPSPEC_VECTORISE for (i32 i = 0; i < count; ++i) results[i] = Extreme::of(results[i], others[i]);
}

// Gives each of the first `rows` rows the extreme of the `window` rows from there down, in `count` neighbouring elements.
// By van Herk's method that takes three comparisons, whatever the window. If `window` divides `rows`, the others are kept.
template <class T, i32 most, class Extreme>
OPSPEC_FN void slide_extremes(u8* band, i32 count, i64 pitch, i32 window, i32 rows) {
    const auto row = [=](i32 number) { return (T*)(band + number * pitch); };
    OPSPEC_KEEP_LOOP for (i32 first = 0; first < rows; first += window) {
        const i32 last = first + window - 1;
        OPSPEC_LONG_LOOP(8) for (i32 at = last - 1; at >= first; --at) take_in<Extreme>(row(at), row(at + 1), count);
        T below[most];
        for (i32 i = 0; i < count; ++i) below[i] = row(last)[i];
        OPSPEC_LONG_LOOP(8) for (i32 at = first + 1; at < min_of(last + 1, rows); ++at) {
            take_in<Extreme>(below, row(at + window - 1), count);
            take_in<Extreme>(row(at), below, count);
        }
    }
}
