package io.ringroute.internal.autoconfigure.properties;

import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jdbc.tables.DeclaredTable;
import io.ringroute.internal.jdbc.tables.TableLink;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.KeyType;
import io.ringroute.internal.key.SetupException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * The settings of SQL routing.
 *
 * @param unkeyed What happens to plain SQL that gives no key.
 * @param confine Whether hand-written SQL in a key's scope sees and changes that key's rows only.
 * @param disjointIds Whether each shard's identity columns and sequences have a range of their own, so that no ids are leased.
 * @param tenantSetting Name of a PostgreSQL setting, such as app.tenant, that holds the scope's key for row-level security.
 * @param lockTimeout How long a transaction that has locks on one shard waits for a lock on another.
 * @param commitTimeout How long an instance may be silent in the middle of a two-phase commit before the database rolls it back.
 * @param tables Where the rows of tables that have no entity belong, so that a rebalance moves or leaves them.
 */
@ConfigurationProperties("ringroute.jdbc")
public record RingrouteJdbcProperties(
        @DefaultValue("refuse") Unkeyed unkeyed,
        @DefaultValue("false") boolean confine,
        @DefaultValue("false") boolean disjointIds,
        @Nullable String tenantSetting,
        @DefaultValue("10s") Duration lockTimeout,
        @DefaultValue("5s") Duration commitTimeout,
        @DefaultValue List<TablePlace> tables) {

    public RingrouteJdbcProperties {
        requireTime("lock-timeout", lockTimeout);
        requireTime("commit-timeout", commitTimeout);
    }

    private static void requireTime(String name, Duration time) {
        if (time.compareTo(Duration.ofMillis(1)) < 0 || time.compareTo(Duration.ofDays(1)) > 0) {
            throw new SetupException("ringroute.jdbc." + name + " is " + time + ".", "Give a time from 1ms to 1d.");
        }
    }

    /** What happens to plain SQL that gives no key. */
    public enum Unkeyed {
        REFUSE,
        HOME
    }

    /**
     * Where one table's rows belong. It has one of a key, a parent and a place.
     *
     * @param name The table's name. With a place, * stands for any text.
     * @param key The column of each part of the key.
     * @param splitKey The column of the split key.
     * @param parent The table whose rows this table's rows move with.
     * @param parentColumns The columns of this table that hold the parent's primary key.
     * @param place Where the rows are if they belong to no key.
     * @param ignoredColumns Columns of a reference table that may differ between shards, such as the time of insertion.
     */
    public record TablePlace(
            @Nullable String name,
            @DefaultValue List<String> key,
            @Nullable String splitKey,
            @Nullable String parent,
            @DefaultValue List<String> parentColumns,
            @Nullable Place place,
            @DefaultValue List<String> ignoredColumns) {

        private static final String WORD = "([\\p{L}\\p{N}_$]+|\"[^\"]+\"|`[^`]+`)";
        private static final Pattern NAME = Pattern.compile(WORD + "(\\." + WORD + ")*");

        public DeclaredTable checked() {
            if (name == null || name.isBlank()) {
                throw new SetupException("An entry of ringroute.jdbc.tables has no name.", "Give it the table's name.");
            }
            require(
                    Stream.of(!key.isEmpty(), parent != null, place != null)
                                    .filter(given -> given)
                                    .count()
                            == 1,
                    "Give it exactly one of key, parent and place.");
            require(
                    key.size() <= KeyText.MAX_PARTS && (splitKey == null || !key.isEmpty()),
                    "Give it a key of 1 to " + KeyText.MAX_PARTS + " columns.");
            require((parent == null) == parentColumns.isEmpty(), "Give parent and parent-columns together.");
            require(
                    ignoredColumns.isEmpty() || place == Place.REFERENCE,
                    "Give ignored-columns only with place: reference.");
            Stream.of(
                            List.of(place == null ? name : name.replace('*', '_')),
                            key,
                            parentColumns,
                            ignoredColumns,
                            Stream.of(splitKey, parent).filter(Objects::nonNull).toList())
                    .flatMap(List::stream)
                    .forEach(each -> require(
                            NAME.matcher(each).matches(),
                            "Write " + KeyText.quote(each)
                                    + " as SQL writes one name. Only a name with a place may have a *."));
            return new DeclaredTable(
                    name,
                    key.isEmpty()
                            ? null
                            : new KeyDefinition(
                                    key.stream().map(TablePlace::field).toList(),
                                    splitKey == null ? null : field(splitKey)),
                    parent == null ? null : new TableLink(name, parentColumns, parent, List.of(), false),
                    place != null ? place.distribution() : parent != null ? Distribution.CHILD : Distribution.KEYED,
                    ignoredColumns);
        }

        private void require(boolean valid, String remedy) {
            if (!valid) {
                throw new SetupException(
                        "The entry " + KeyText.quote(String.valueOf(name)) + " of ringroute.jdbc.tables is not valid.",
                        remedy);
            }
        }

        private static KeyDefinition.Field field(String column) {
            return new KeyDefinition.Field(column, KeyType.UNTYPED);
        }
    }
}
