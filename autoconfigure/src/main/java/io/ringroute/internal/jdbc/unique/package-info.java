/**
 * Makes unique indexes hold over all SQL shards. After a write has run, the values that it stored are read back and
 * claimed on the home shard, in the same transaction. Start at {@code ClaimedWrite}.
 */
@NullMarked
package io.ringroute.internal.jdbc.unique;

import org.jspecify.annotations.NullMarked;
