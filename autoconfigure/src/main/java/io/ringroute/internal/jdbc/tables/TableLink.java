package io.ringroute.internal.jdbc.tables;

import java.util.List;

/**
 * A reference between two tables that a mapping knows of, and for which there may be no foreign key. Names are as SQL
 * writes them.
 *
 * @param targetColumns empty for the target's primary key
 * @param ownsTarget whether the row that is referred to belongs to the one that refers to it
 */
public record TableLink(
        String table, List<String> columns, String target, List<String> targetColumns, boolean ownsTarget) {}
