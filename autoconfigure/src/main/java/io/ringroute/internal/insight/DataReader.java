package io.ringroute.internal.insight;

import io.ringroute.internal.catalog.Catalog;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.placement.Store;
import java.util.List;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** What the advisor and the stored size need from one kind of database. Calls go straight to a shard, in no scope. */
public interface DataReader {

    /**
     * A single-valued property of an entity.
     *
     * @param stored its document path or column, as the mapping gives it
     */
    record Field(String name, String stored, Class<?> type) {}

    /** Takes the records that are read. */
    interface Rows {

        /** The position of a record whose place in the stored order is not known. */
        long UNORDERED = -1;

        /**
         * Takes one record.
         *
         * @param position rises with the order in which the shard stored its records
         * @param values gives each field's value, with dates as {@code java.time} types, during this call only
         */
        void accept(long position, IntFunction<@Nullable Object> values);
    }

    /** How many records share some values. */
    record Group(List<@Nullable Object> values, long records) {}

    Store store();

    /** The entity's fields, from its mapping. Only these names ever reach a query. */
    List<Field> fields(Catalog.Entry entity);

    long count(String shard, Dataset dataset, Deadline deadline);

    /** A count that may be rough, if the exact one is slow. */
    long estimate(String shard, Dataset dataset, Deadline deadline);

    /** The most frequent combinations of values, largest first. */
    List<Group> largest(String shard, Dataset dataset, List<Field> fields, int limit, Deadline deadline);

    /** Streams each record with the given chance: 1, or under {@link Sampler#SCAN_ABOVE}. */
    void read(String shard, Dataset dataset, List<Field> fields, double chance, Deadline deadline, Rows rows);
}
