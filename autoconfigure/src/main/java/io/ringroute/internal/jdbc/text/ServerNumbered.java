package io.ringroute.internal.jdbc.text;

import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.text.parse.ParsedSql;
import io.ringroute.internal.jdbc.text.walk.Block;
import io.ringroute.internal.jdbc.text.walk.Fact;
import io.ringroute.internal.jdbc.text.walk.Source;
import io.ringroute.internal.jdbc.text.walk.Term;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import net.sf.jsqlparser.statement.insert.Insert;
import org.jspecify.annotations.Nullable;

/**
 * An id that an insert may leave to the server: an integer of a unique index that cannot be null.
 *
 * @param value what the first row gives it; null if it gives nothing
 */
record ServerNumbered(Relation table, Term.@Nullable Value value) {

    private static final Pattern INTEGER = Pattern.compile("(?i)int|serial");
    private static final Set<String> NO_VALUES = Set.of("null", "default", "nextval");

    static List<ServerNumbered> in(Block block) {
        List<ServerNumbered> found = new ArrayList<>();
        if (block.newRows().isEmpty() || !(block.node() instanceof Insert insert)) {
            return found;
        }
        Source row = block.newRows().get(0).source();
        Relation table = Objects.requireNonNull(row.relation());
        for (Relation.Column column : table.columns()) {
            if (column.nullable()
                    || !INTEGER.matcher(column.type()).find()
                    || table.uniqueIndexes().stream().noneMatch(index -> index.contains(column.name()))) {
                continue;
            }
            Term.Value given = null;
            for (Fact fact : row.facts()) {
                if (fact instanceof Fact.Among among
                        && column.equals(table.columns().get(among.column().position()))) {
                    given = among.values().get(0);
                }
            }
            if (given != null || !isComputed(column, insert, block)) {
                found.add(new ServerNumbered(table, given));
            }
        }
        return found;
    }

    private static boolean isComputed(Relation.Column column, Insert insert, Block block) {
        var tokens = block.sql().tokens();
        boolean listed = insert.getColumns() == null
                ? insert.getSelect() != null
                : insert.getColumns().stream()
                        .anyMatch(each -> column.name()
                                .equals(tokens.syntax().columns().ofWritten(ParsedSql.written(each.getColumnName()))));
        return listed && tokens.in(block.span()).stream().noneMatch(token -> NO_VALUES.contains(token.word()));
    }

    boolean happens(Parameters parameters) {
        Object given = value == null ? null : Values.of(value, parameters, "");
        return given == null || (given instanceof Number number && number.longValue() == 0);
    }
}
