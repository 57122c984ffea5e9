package io.ringroute.internal.jdbc.statement;

import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.text.Parameters;
import io.ringroute.internal.jdbc.text.filter.FilteredSql;
import io.ringroute.internal.jdbc.text.parse.Edits.Edited;
import io.ringroute.internal.key.Key;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The SQL that is sent, which may have been made from the application's in several steps, and its parameters. */
final class Text {

    /** A parameter that the application did not write. */
    interface Added {
        void bind(PreparedStatement target, int position) throws SQLException;
    }

    private final String sql;

    /** What this was made from; null for the application's own. */
    private final @Nullable Text source;

    /** For each parameter, the number of the source's, or else what has been added. */
    private final List<Object> parameters;

    /** Both null unless this step adds the tenant filter. */
    private @Nullable FilteredSql filter;

    private @Nullable Key key;

    Text(String sql) {
        this.sql = sql;
        source = null;
        parameters = List.of();
    }

    Text(Text source, Edited edited) {
        this.source = source;
        sql = edited.text();
        parameters = edited.parameters();
    }

    Text(Text source, FilteredSql filter, Key key) {
        this.source = source;
        this.filter = filter;
        this.key = key;
        sql = filter.text();
        parameters = new ArrayList<>(filter.parameterCount());
        for (int i = 1; i <= filter.parameterCount(); i++) {
            int parameter = i;
            Added part = (target, position) -> filter.bindKey(target, position, parameter, key);
            parameters.add(Objects.requireNonNullElse(filter.sourceOf(parameter), part));
        }
    }

    String sql() {
        return sql;
    }

    /** Whether it must be prepared, even if the application's statement is not. */
    boolean bindsKey() {
        return !parameters.isEmpty();
    }

    void bind(PreparedStatement target, Request request) throws SQLException {
        if (source == null && request.arguments() != null) {
            request.arguments().bindAll(target);
        }
        for (int parameter = 1; parameter <= parameters.size(); parameter++) {
            bind(target, parameter, parameter, request);
        }
    }

    /** Sets the target's parameter to the value of one of this text's. */
    void bind(PreparedStatement target, int position, int parameter, Request request) throws SQLException {
        if (source == null) {
            if (request.arguments() != null) {
                request.arguments().bind(target, position, parameter);
            }
        } else if (parameters.get(parameter - 1) instanceof Integer inSource) {
            source.bind(target, position, inSource, request);
        } else {
            ((Added) parameters.get(parameter - 1)).bind(target, position);
        }
    }

    /** The value of one of this text's parameters, as far as the application has given it. */
    @Nullable
    Object value(int parameter, Request request) {
        if (source == null) {
            return request.get(parameter);
        }
        return parameters.get(parameter - 1) instanceof Integer inSource
                ? source.value(inSource, request)
                : Parameters.UNKNOWN;
    }

    /** Throws if the failure is the tenant filter's way to refuse a write. */
    SQLException explain(SQLException failure) {
        RoutingException refusal = filter == null || key == null ? null : filter.explain(failure, key);
        if (refusal != null) {
            throw refusal;
        }
        return failure;
    }
}
