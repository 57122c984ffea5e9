package io.ringroute.internal.jdbc.merge;

import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.relational.merge.Unmergeable;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * Marks a plan that gathers {@link WholeTables}.
 *
 * @param identified see {@link WholeTables#identified}
 */
record WholeTablesPlan(Plan plan, @Nullable Relation identified) implements Plan {

    /** A gathered row no longer says which shard has it, and a mapper loads the rest of an entity from there. */
    void requireNoEntities() {
        if (identified != null) {
            throw Unmergeable.because("selects entities or a unique key of " + identified
                    + " through a join or a subquery that neither a foreign key nor the key ties to the other rows,"
                    + " where it could select other columns, or run in a JdbcClient outside the repository");
        }
    }

    @Override
    public Answer open(ShardReads run) throws SQLException {
        return plan.open(run);
    }
}
