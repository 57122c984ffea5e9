/** Makes one transaction of the work on several shard databases, and finishes what a crash leaves. Start at {@code Participants}. */
@NullMarked
package io.ringroute.internal.jdbc.commit;

import org.jspecify.annotations.NullMarked;
