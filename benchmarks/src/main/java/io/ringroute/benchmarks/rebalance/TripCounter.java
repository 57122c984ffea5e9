package io.ringroute.benchmarks.rebalance;

import com.mongodb.event.CommandListener;
import com.mongodb.event.CommandStartedEvent;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.util.concurrent.atomic.LongAdder;
import javax.net.SocketFactory;
import org.springframework.boot.mongodb.autoconfigure.MongoClientSettingsBuilderCustomizer;
import org.springframework.context.annotation.Bean;

/** Counts requests to the databases: MongoDB's commands, and writes to PostgreSQL's sockets. */
public class TripCounter {

    static final String FOR_POSTGRES =
            "spring.datasource.hikari.data-source-properties.socketFactory=" + Sockets.class.getName();

    /** Static, because PostgreSQL's driver makes its socket factory from a class name. */
    private static final ThreadLocal<LongAdder> TRIPS = ThreadLocal.withInitial(LongAdder::new);

    static long onThisThread() {
        return TRIPS.get().sum();
    }

    @Bean
    MongoClientSettingsBuilderCustomizer countCommands() {
        return settings -> settings.addCommandListener(new CommandListener() {
            @Override
            public void commandStarted(CommandStartedEvent event) {
                TRIPS.get().increment();
            }
        });
    }

    /** The driver asks only for unconnected sockets, and writes each request at once. */
    public static class Sockets extends SocketFactory {

        @Override
        public Socket createSocket() {
            return new Socket() {
                @Override
                public OutputStream getOutputStream() throws IOException {
                    return new FilterOutputStream(super.getOutputStream()) {
                        @Override
                        public void write(byte[] bytes, int offset, int length) throws IOException {
                            TRIPS.get().increment();
                            out.write(bytes, offset, length);
                        }
                    };
                }
            };
        }

        @Override
        public Socket createSocket(String host, int port) {
            throw new UnsupportedOperationException();
        }

        @Override
        public Socket createSocket(InetAddress host, int port) {
            throw new UnsupportedOperationException();
        }

        @Override
        public Socket createSocket(String host, int port, InetAddress local, int localPort) {
            throw new UnsupportedOperationException();
        }

        @Override
        public Socket createSocket(InetAddress host, int port, InetAddress local, int localPort) {
            throw new UnsupportedOperationException();
        }
    }
}
