package io.ringroute.internal.jdbc.unique;

import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.jdbc.routing.Finders;
import io.ringroute.internal.jdbc.text.parse.Token;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import io.ringroute.internal.jdbc.unique.GlobalIndex.Part;
import io.ringroute.internal.topology.Secrets;
import io.ringroute.internal.unique.Value;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.dao.DataAccessException;

/** Finds a row's shard by the claim of one of its values. */
public record ClaimFinders(SqlClaims store) implements Finders {

    private static final Log LOG = LogFactory.getLog(ClaimFinders.class);

    /** @param shard null if the value has no claim */
    private record Claimed(Value value, @Nullable String shard) {}

    @Override
    public boolean canFind(Dataset table) {
        return store.claims.areOn() && indexesOf(table).findAny().isPresent();
    }

    private Stream<GlobalIndex> indexesOf(Dataset table) {
        return store.layout().indexes().stream()
                .filter(index -> index.dataset().name().equals(table.name())
                        && index.condition().isEmpty()
                        && store.claims.canLocate(index));
    }

    @Override
    public @Nullable List<String> shardsOf(Dataset table, Map<String, Given> values) {
        Map<@Nullable String, Given> given = new HashMap<>();
        values.forEach((column, value) -> given.put(store.syntax().columns().ofWritten(column), value));
        GlobalIndex index = indexesOf(table)
                .filter(each -> each.parts().stream().allMatch(part -> fits(part, given.get(part.column()))))
                .findFirst()
                .orElse(null);
        try {
            if (index == null) {
                return null;
            }
            Claimed claimed = store.atHome(connection -> look(connection, index, given));
            return store.claims.locate(index, claimed.value, claimed.shard);
        } catch (DataAccessException | ShardUnavailableException | ClassCastException failure) {
            // The query itself reports a value that its column cannot take, or a shard that it needs.
            LOG.debug("A unique value could not be looked up: " + Secrets.describe(failure));
            return null;
        }
    }

    /** A server compares a value of another type by rules that a digest does not follow. */
    private static boolean fits(Part part, @Nullable Given given) {
        return given != null
                && part.foundBy() != null
                && part.foundBy()
                        .isInstance(
                                given.value() instanceof Integer whole ? (Object) whole.longValue() : given.value());
    }

    private static Claimed look(Connection home, GlobalIndex index, Map<@Nullable String, Given> given)
            throws SQLException {
        String sql =
                "select found.*, (select shard from " + ClaimTable.NAME + " c where c.digest = found.digest) from ("
                        + index.selectGiven(Collections.nCopies(index.parts().size(), "?")) + ") found";
        try (PreparedStatement query = home.prepareStatement(sql)) {
            for (int i = 0; i < index.parts().size(); i++) {
                Objects.requireNonNull(given.get(index.parts().get(i).column()))
                        .binder()
                        .bind(query, i + 1);
            }
            ResultSet row = query.executeQuery();
            row.next();
            return new Claimed(Objects.requireNonNull(index.read(row, 1)), row.getString(index.width() + 1));
        }
    }

    @Override
    public Map<String, Given> valuesIn(String select, IntFunction<@Nullable Object> parameters) {
        Tokens tokens = Tokens.of(select, store.syntax());
        int from = tokens.find(0, Set.of("from"));
        int where = tokens.find(0, Set.of("where"));
        int name = from + 2 * tokens.nameAt(from + 1).size();
        // Only `from table [as] [alias] where`, so that each column is that table's.
        boolean isSimple = tokens.are(0, "select")
                && tokens.all().stream().filter(token -> token.is("select")).count() == 1
                && from > 0
                && where > name
                && where <= name + 3
                && tokens.all().subList(name + 1, where).stream().allMatch(Token::isName);
        Map<String, Given> values = new HashMap<>();
        int end =
                tokens.find(Math.max(where, 0), Set.of("group", "having", "order", "limit", "offset", "fetch", "for"));
        for (int[] item :
                isSimple ? Write.conjuncts(tokens, where + 1, end < 0 ? tokens.size() : end) : List.<int[]>of()) {
            List<String> column = tokens.nameAt(item[0]);
            Token last = tokens.get(item[1] - 1);
            Object value = last.type() == Token.Type.PARAMETER
                    ? parameters.apply(((Number) Objects.requireNonNull(last.value())).intValue())
                    : last.value();
            if (value != null
                    && item[1] - item[0] == 2 * column.size() + 1
                    && !column.isEmpty()
                    && tokens.are(item[1] - 2, "=")) {
                values.put(column.get(column.size() - 1), new Given(value, (query, at) -> query.setObject(at, value)));
            }
        }
        return values;
    }
}
