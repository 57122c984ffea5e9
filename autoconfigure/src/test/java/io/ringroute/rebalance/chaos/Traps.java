package io.ringroute.rebalance.chaos;

import com.mongodb.event.CommandListener;
import com.mongodb.event.CommandStartedEvent;
import io.ringroute.internal.mongodb.shard.MongoMembershipTable;
import io.ringroute.internal.rebalance.store.MembershipTable;
import io.ringroute.internal.rebalance.store.MovableStore;
import io.ringroute.internal.rebalance.store.Transfer;
import io.ringroute.internal.topology.Threads;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import javax.net.SocketFactory;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;

/** The places at which an instance kills or suspends itself, inside its own JVM. */
public final class Traps implements BeanPostProcessor {

    /** A write whose id has this in it suspends the instance after all of Ringroute's checks, just before it is sent. */
    static final String STALL = "stall-";

    private static final AtomicBoolean STALL_ARMED = new AtomicBoolean();

    private final Path folder = Path.of(System.getProperty("chaos.folder"));
    private final boolean fenced = !Boolean.getBoolean("chaos.unfenced");

    static void armStall() {
        STALL_ARMED.set(true);
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof MovableStore) {
            return advised(bean, this::step);
        } else if (bean instanceof MembershipTable roster && !fenced) {
            return advised(bean, call -> {
                if (!call.getMethod().getName().equals("evict")) {
                    return call.proceed();
                }
                roster.remove((String) call.getArguments()[0], (Long) call.getArguments()[1]);
                return null;
            });
        }
        return bean;
    }

    private Object step(org.aopalliance.intercept.MethodInvocation call) throws Throwable {
        String method = call.getMethod().getName();
        spring("before-" + method);
        Object result = call.proceed();
        spring("after-" + method);
        if (method.equals("publish")) {
            Files.writeString(folder.resolve("moves"), ".", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        }
        return result instanceof Transfer ? advised(result, this::step) : result;
    }

    /**
     * The test sets a trap by making a file. The first mover to reach the step takes it. HOLD stops the mover's thread
     * alone, until the test deletes the file "caught".
     */
    private void spring(String step) throws IOException {
        Path caught = folder.resolve("caught");
        for (String signal : List.of("KILL", "STOP", "HOLD")) {
            if (Files.deleteIfExists(folder.resolve(signal + "-" + step))) {
                Files.writeString(caught, "" + ProcessHandle.current().pid());
                if (signal.equals("HOLD")) {
                    while (Files.exists(caught)) {
                        Threads.sleep(20);
                    }
                } else {
                    signalSelf(signal);
                }
            }
        }
    }

    private static Object advised(Object target, MethodInterceptor advice) {
        ProxyFactory factory = new ProxyFactory(target);
        factory.setProxyTargetClass(target instanceof MongoMembershipTable);
        factory.addAdvice(advice);
        return factory.getProxy();
    }

    private static void stallIf(Supplier<String> message) {
        if (STALL_ARMED.get() && message.get().contains(STALL) && STALL_ARMED.getAndSet(false)) {
            signalSelf("STOP");
        }
    }

    private static void signalSelf(String signal) {
        Node.signal(signal, ProcessHandle.current().pid());
    }

    static final class MongoStall implements CommandListener {
        @Override
        public void commandStarted(CommandStartedEvent event) {
            stallIf(() ->
                    event.getCommandName().equals("insert") ? event.getCommand().toJson() : "");
        }
    }

    /** Named in the JDBC URL. */
    public static final class SqlStall extends SocketFactory {
        @Override
        public Socket createSocket() {
            return new Socket() {
                @Override
                public OutputStream getOutputStream() throws IOException {
                    return new FilterOutputStream(super.getOutputStream()) {
                        @Override
                        public void write(byte[] bytes, int from, int length) throws IOException {
                            stallIf(() -> new String(bytes, from, length, StandardCharsets.ISO_8859_1));
                            out.write(bytes, from, length);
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
        public Socket createSocket(String host, int port, InetAddress local, int localPort) {
            throw new UnsupportedOperationException();
        }

        @Override
        public Socket createSocket(InetAddress host, int port) {
            throw new UnsupportedOperationException();
        }

        @Override
        public Socket createSocket(InetAddress host, int port, InetAddress local, int localPort) {
            throw new UnsupportedOperationException();
        }
    }
}
