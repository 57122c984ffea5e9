package io.ringroute.internal.jdbc.text.parse;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * Changes parts of a statement and leaves the rest as the user wrote it. New text is given in pieces: a String is SQL
 * with no parameter, a {@link Span} is a copy of that part of the unchanged statement, and any other object becomes a new
 * {@code ?} that stands for it.
 */
public final class Edits {

    /** The new text, and for each {@code ?} the Integer index of the application's parameter, from 1, or a piece. */
    public record Edited(String text, List<Object> parameters) {}

    private record Edit(Span span, List<Object> pieces) {}

    private final SqlText sql;
    private final List<Edit> edits = new ArrayList<>();

    public Edits(SqlText sql) {
        this.sql = sql;
    }

    /** Insertions at one offset keep the order of the calls, and come before a replacement that begins there. */
    public Edits insert(int offset, Object... pieces) {
        return replace(Span.at(offset), pieces);
    }

    public Edits replace(Span span, Object... pieces) {
        edits.add(new Edit(span, List.of(pieces)));
        return this;
    }

    public Edited build() {
        edits.sort(Comparator.comparingInt((Edit edit) -> edit.span().start())
                .thenComparingInt(edit -> edit.span().end()));
        StringBuilder text = new StringBuilder();
        List<Object> parameters = new ArrayList<>();
        int done = 0;
        for (Edit edit : edits) {
            if (edit.span().start() < done) {
                throw new IllegalStateException("Two edits overlap at character " + done);
            }
            append(new Span(done, edit.span().start()), text, parameters);
            edit.pieces().forEach(piece -> append(piece, text, parameters));
            done = edit.span().end();
        }
        append(new Span(done, sql.text().length()), text, parameters);
        return new Edited(text.toString(), List.copyOf(parameters));
    }

    private void append(Object piece, StringBuilder text, List<Object> parameters) {
        if (piece instanceof Span span) {
            text.append(sql.text(), span.start(), span.end());
            int last = sql.parametersBefore(span.end());
            for (int index = sql.parametersBefore(span.start()) + 1; index <= last; index++) {
                parameters.add(index);
            }
        } else if (piece instanceof String plain) {
            text.append(plain);
        } else {
            text.append('?');
            parameters.add(piece);
        }
    }
}
