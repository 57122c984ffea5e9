/** Gives every SQL shard the same schema, by repeating the work of the schema tools, and checks it against the keys. */
@NullMarked
package io.ringroute.internal.jdbc.schema;

import org.jspecify.annotations.NullMarked;
