package io.ringroute.internal.jdbc.shard;

import io.ringroute.internal.key.PrivateField;
import java.io.IOException;
import java.net.Socket;
import java.sql.Connection;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;

/**
 * Closes the socket of a MariaDB connection. That driver's abort reads from the socket first, so it would queue behind
 * the very thread that it is to free.
 */
final class MariaDbSockets {

    private static final String CONNECTION = "org.mariadb.jdbc.Connection";

    private final PrivateField<Object> client = PrivateField.of(CONNECTION, "client", Object.class);
    private final PrivateField<Object> failoverClient =
            PrivateField.of("org.mariadb.jdbc.client.impl.MultiPrimaryClient", "currentClient", Object.class);
    private final PrivateField<Socket> socket =
            PrivateField.of("org.mariadb.jdbc.client.impl.StandardClient", "socket", Socket.class);

    private MariaDbSockets() {}

    /** Null if the application does not have the driver. */
    static @Nullable MariaDbSockets ifPresent() {
        return ClassUtils.isPresent(CONNECTION, null) ? new MariaDbSockets() : null;
    }

    /** Does nothing for a connection of another driver. */
    void close(Connection driver) throws IOException {
        Object current = client.isIn(driver) ? client.read(driver) : null;
        current = failoverClient.isIn(current) ? failoverClient.read(current) : current;
        Socket open = socket.isIn(current) ? socket.read(current) : null;
        if (open != null) {
            open.close();
        }
    }
}
