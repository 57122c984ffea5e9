/** Dynamic proxies for the driver's interfaces, and the calls that they catch. */
@NullMarked
package io.ringroute.internal.mongodb.proxy;

import org.jspecify.annotations.NullMarked;
