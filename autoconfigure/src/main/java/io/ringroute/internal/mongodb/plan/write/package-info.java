/** Plans inserts, updates and deletes, alone or in a batch, and refuses any that would change a key. */
@NullMarked
package io.ringroute.internal.mongodb.plan.write;

import org.jspecify.annotations.NullMarked;
