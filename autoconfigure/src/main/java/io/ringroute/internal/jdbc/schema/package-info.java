/** Gives every SQL shard the same schema, by repeating the work of Flyway, Liquibase and SQL scripts on each. */
@NullMarked
package io.ringroute.internal.jdbc.schema;

import org.jspecify.annotations.NullMarked;
