/** Makes numeric ids unique over all shards, from blocks that each instance leases. Start reading at {@code Ids}. */
@NullMarked
package io.ringroute.internal.jdbc.ids;

import org.jspecify.annotations.NullMarked;
