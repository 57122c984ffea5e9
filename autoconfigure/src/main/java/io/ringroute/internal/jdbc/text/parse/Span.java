package io.ringroute.internal.jdbc.text.parse;

/** A stretch of a statement's own text, by character offsets. The end is exclusive. */
public record Span(int start, int end) {

    public static Span at(int offset) {
        return new Span(offset, offset);
    }

    public Span to(Span last) {
        return new Span(start, last.end);
    }

    public boolean contains(Span other) {
        return start <= other.start && other.end <= end;
    }

    public String of(String text) {
        return text.substring(start, end);
    }
}
