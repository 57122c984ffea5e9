package io.ringroute.internal.jdbc.tables;

import io.ringroute.RoutingException;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.jdbc.key.ColumnCodec;
import io.ringroute.internal.jdbc.key.StoredKeys;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.jdbc.shard.SqlShardStore;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.KeyType;
import io.ringroute.internal.routing.Router;
import java.nio.charset.StandardCharsets;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ConcurrentLruCache;

/**
 * Finds the keys that a table's mapping stores as another key, as a converter to lower case does with "Acme". A call is
 * routed by the text that it gives and a move by the text that it reads, so such a key would have two shards.
 */
public final class LossyKeys implements Router.KeyCheck {

    private static final Log LOG = LogFactory.getLog(LossyKeys.class);
    private static final int REMEMBERED = 10_000;
    private static final List<String> SAMPLES = List.of("Acme", " Acme ", "1234", "2024-03-17", "2024-03");

    private record Part(int slot, String text) {}

    private final StoredKeys keys;
    private final String entity;

    /** For each slot, whether its mapping changes the value. */
    private final List<Boolean> converting;

    private final ColumnCodec.AnyShard database;
    private final ConcurrentLruCache<Part, String> readBack = new ConcurrentLruCache<>(REMEMBERED, this::tryOut);

    public LossyKeys(StoredKeys keys, String entity, SqlShardStore store, SqlRouter router) {
        this.keys = keys;
        this.entity = entity;
        this.converting = IntStream.range(0, keys.definition().fields().size())
                .mapToObj(slot -> !keys.mapped().isEmpty()
                        && keys.mapped().get(slot).codec().converts())
                .toList();
        this.database = query -> store.control(router.anyShard(), query).orElse(null);
    }

    public boolean arePossible() {
        return converting.contains(true)
                || keys.definition().fields().stream().anyMatch(field -> field.type() == KeyType.STRING);
    }

    @Override
    public void check(int slot, String text) {
        String loaded = converting.get(slot) || hasLoneSurrogate(text) ? readBack.get(new Part(slot, text)) : text;
        if (!loaded.equals(text)) {
            // Rows that were saved under this text may be on a shard that calls with the loaded text never ask.
            throw new RoutingException(
                    describe(slot, text, loaded) + ", and the two may be on different shards. "
                            + (isStable(slot, loaded)
                                    ? "To find the rows that are saved already, run a rebalance and then use "
                                            + KeyText.quote(loaded) + ". Or make"
                                    : "Make")
                            + " the mapping read back what it is given, and run a rebalance before that release takes traffic.");
        }
    }

    private static boolean hasLoneSurrogate(String text) {
        for (int i = 0; i < text.length(); i++) {
            if (Character.isSurrogate(text.charAt(i))) {
                return !StandardCharsets.UTF_8.newEncoder().canEncode(text);
            }
        }
        return false;
    }

    /** An obstacle for each field whose rows load as keys that no call may use. Other rows move by the key that they load as. */
    public List<String> obstacles() {
        return IntStream.range(0, keys.mapped().size())
                .filter(converting::get)
                .boxed()
                .flatMap(
                        slot -> samples(slot)
                                .filter(text -> !isStable(slot, readBack.get(new Part(slot, text))))
                                .limit(1)
                                .map(
                                        text -> describe(slot, text, readBack.get(new Part(slot, text)))
                                                + ", so its mapping cannot be inverted. Give it a converter or a read expression that undoes the write."))
                .toList();
    }

    private Stream<String> samples(int slot) {
        Object[] constants = keys.mapped().get(slot).property().javaType().getEnumConstants();
        return constants == null ? SAMPLES.stream() : Stream.of(constants).map(KeyText::ofPart);
    }

    private boolean isStable(int slot, String text) {
        return readBack.get(new Part(slot, text)).equals(text);
    }

    /** A key that cannot be stored at all counts as unchanged: its call fails as it would on one database. */
    private String tryOut(Part part) {
        try {
            Object loaded = converting.get(part.slot()) ? throughMapping(part) : throughDriver(part.text());
            String text = loaded == null ? part.text() : KeyText.ofPart(loaded);
            // Placement hashes UTF-8, in which half of a surrogate pair is '?', as most drivers store it.
            return Arrays.equals(
                            text.getBytes(StandardCharsets.UTF_8), part.text().getBytes(StandardCharsets.UTF_8))
                    ? part.text()
                    : text;
        } catch (ShardUnavailableException down) {
            throw down;
        } catch (SQLException | RuntimeException notStorable) {
            LOG.debug("A key of " + entity + " could not be tried out: "
                    + notStorable.getClass().getName());
            return part.text();
        }
    }

    private @Nullable Object throughMapping(Part part) throws SQLException {
        StoredKeys.Mapped mapped = keys.mapped().get(part.slot());
        Object value = mapped.property().parse(part.text());
        return value == null ? null : mapped.codec().readBack(value, database);
    }

    private @Nullable Object throughDriver(String text) {
        return database.ask(connection -> {
            try (PreparedStatement echo = connection.prepareStatement("select concat(?, '')")) {
                echo.setString(1, text);
                try (ResultSet row = echo.executeQuery()) {
                    return row.next() ? Optional.ofNullable(row.getString(1)) : Optional.empty();
                }
            }
        });
    }

    private String describe(int slot, String text, String loaded) {
        return "The key " + entity + "."
                + (keys.mapped().isEmpty()
                        ? keys.definition().fields().get(slot).path()
                        : keys.mapped().get(slot).property().path())
                + " is saved as " + KeyText.quote(text) + " but loaded as " + KeyText.quote(loaded);
    }
}
