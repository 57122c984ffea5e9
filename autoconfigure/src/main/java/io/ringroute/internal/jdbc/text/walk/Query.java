package io.ringroute.internal.jdbc.text.walk;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A whole select: one block, or several that UNION, INTERSECT or EXCEPT join. Each row of a VALUES is a block. */
public final class Query {

    final List<Block> branches = new ArrayList<>();
    final List<Source> uses = new ArrayList<>();

    @Nullable
    List<String> columns;

    boolean limited;
    boolean opaque;

    public List<Block> branches() {
        return branches;
    }

    /** The sources that read it. Only a CTE can have several, or none. */
    public List<Source> uses() {
        return uses;
    }

    /** Whether LIMIT, OFFSET or FETCH picks among its rows. */
    public boolean isLimited() {
        return limited;
    }

    /** Whether it is recursive or changes rows, so that nothing follows from its columns. */
    public boolean isOpaque() {
        return opaque;
    }
}
