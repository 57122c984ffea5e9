package io.ringroute.internal.jdbc.merge;

import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A statement's text with the values of its parameters. */
final class BoundSql implements Fragment {

    /** Sets one parameter. */
    interface Binding {
        void bind(PreparedStatement statement, int position) throws SQLException;
    }

    final ShardReads run;

    /** What is known of the statement's columns: by position from 1, or by minus the number of an added column. */
    final Map<Integer, @Nullable Origin> origins = new HashMap<>();

    private final StringBuilder text = new StringBuilder();
    private final List<Binding> bindings = new ArrayList<>();

    BoundSql(ShardReads run) {
        this.run = run;
    }

    /** See {@link Fragment#of}. */
    BoundSql add(Object... pieces) throws SQLException {
        for (Object piece : pieces) {
            if (piece instanceof Fragment fragment) {
                fragment.appendTo(this);
            } else {
                text.append(piece);
            }
        }
        return this;
    }

    void addParameter(Binding binding) {
        text.append('?');
        bindings.add(binding);
    }

    @Override
    public void appendTo(BoundSql outer) {
        outer.text.append(text);
        outer.bindings.addAll(bindings);
    }

    String text() {
        return text.toString();
    }

    void bind(PreparedStatement statement) throws SQLException {
        for (int i = 0; i < bindings.size(); i++) {
            bindings.get(i).bind(statement, i + 1);
        }
    }
}
