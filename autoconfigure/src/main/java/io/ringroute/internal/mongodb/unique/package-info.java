/**
 * Makes unique indexes hold over all MongoDB shards. No transaction spans two servers, so a write takes a lease on the
 * claims of its values before it is sent. Start at {@code Tickets}; {@code plan.write.UniqueWrites} plans the writes.
 */
@NullMarked
package io.ringroute.internal.mongodb.unique;

import org.jspecify.annotations.NullMarked;
