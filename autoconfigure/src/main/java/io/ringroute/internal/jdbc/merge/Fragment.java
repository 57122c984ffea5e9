package io.ringroute.internal.jdbc.merge;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/** A piece of a planned statement. It is written out for each run, because it may hold rows that the run gathers. */
@FunctionalInterface
interface Fragment {

    Fragment EMPTY = sql -> {};

    void appendTo(BoundSql sql) throws SQLException;

    /** Joins the pieces. Each is a fragment, or text or a number that stands for itself. */
    static Fragment of(Object... pieces) {
        return sql -> sql.add(pieces);
    }

    static Fragment join(String separator, List<?> pieces) {
        List<Object> all = new ArrayList<>();
        for (Object piece : pieces) {
            all.add(all.isEmpty() ? "" : separator);
            all.add(piece);
        }
        return of(all.toArray());
    }

    /** A clause that lists the pieces, or nothing if there are none. */
    static Fragment clause(String keywords, List<?> pieces) {
        return pieces.isEmpty() ? EMPTY : of(" " + keywords + " ", join(", ", pieces));
    }
}
