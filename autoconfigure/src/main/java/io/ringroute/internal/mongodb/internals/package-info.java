/** All use of the MongoDB driver's internal classes and private fields. Check this folder when upgrading the driver. */
@NullMarked
package io.ringroute.internal.mongodb.internals;

import org.jspecify.annotations.NullMarked;
